int target;

static inline __attribute__((always_inline)) void inner(void)
{
	__asm__ volatile(".globl mark\n.type mark, @function\n.size mark, 1\nmark: nop");
}

void outer(void)
{
	target++;
	inner();
	target++;
}
