package ud
