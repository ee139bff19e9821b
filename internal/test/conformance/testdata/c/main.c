/*
 * scenarios [PREFIX]   runs every scenario, or those whose names start so, on the first device
 * scenarios --shell    drives one QP by commands
 */
#include "observe.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>

enum {
	MAX_SCENARIOS = 256,
	WATCHDOG_SECONDS = 60,
};

static struct scenario {
	const char *name;
	void (*run)(void);
} scenarios[MAX_SCENARIOS], *current;
static size_t scenario_count;

void add_scenario(const char *name, void (*run)(void))
{
	MUST(scenario_count < MAX_SCENARIOS);
	scenarios[scenario_count++] = (struct scenario){name, run};
}

void note(const char *name, const char *format, ...)
{
	va_list arguments;

	printf("%s/%s = ", current->name, name);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void note_error(const char *name, int error)
{
	note(name, "%s", error_name(error));
}

void note_call(const char *name, int result)
{
	note_error(name, result ? errno : 0);
}

void note_made(const char *name, const void *object)
{
	note_call(name, !object);
}

static bool run_in_child(void)
{
	int status;
	pid_t child = fork();

	MUST(child >= 0);
	if (child == 0) {
		alarm(WATCHDOG_SECONDS);
		current->run();
		exit(EXIT_SUCCESS);
	}
	MUST(waitpid(child, &status, 0) == child);
	if (status)
		fprintf(stderr, "%s did not finish: %s\n", current->name,
			WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
	return status == 0;
}

int main(int argc, char **argv)
{
	const char *prefix = argc > 1 ? argv[1] : "";
	bool finished = true;

	setlinebuf(stdout);
	if (strcmp(prefix, "--shell") == 0)
		return run_shell();
	for (current = scenarios; current < scenarios + scenario_count; current++)
		if (strncmp(current->name, prefix, strlen(prefix)) == 0)
			finished &= run_in_child();
	return finished ? EXIT_SUCCESS : EXIT_FAILURE;
}
