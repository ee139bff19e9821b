package suite

// Event is what a running case tells its runner, beside its steps and failures. One field is set.
type Event struct {
	Skip     string  `json:"skip,omitempty"`
	Figure   *Figure `json:"figure,omitempty"`
	SweepEnd bool    `json:"sweep_end,omitempty"`
	// Connects says that the case has two ends: it has asked for a connection, or for an address handle.
	Connects bool `json:"connects,omitempty"`
}

// Figure is a resource measurement, of which less is better.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}
