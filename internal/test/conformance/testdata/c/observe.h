/* Scenarios judge nothing. Each prints what it observes, one "scenario/name = value" a line. */
#pragma once

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
	PATIENCE_MS = 5000, /* for something that should happen */
	SILENCE_MS = 200,   /* for something that should not */
};

/* Defines a scenario, which runs in a process of its own. */
#define SCENARIO(name)                                                                                       \
	static void name(void);                                                                              \
	__attribute__((constructor)) static void register_##name(void)                                       \
	{                                                                                                    \
		add_scenario(#name, name);                                                                   \
	}                                                                                                    \
	static void name(void)

void add_scenario(const char *name, void (*run)(void));
int run_shell(void);

/* Ends the program if a step of the set-up fails. */
#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))
_Noreturn void give_up(const char *condition);

void note(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These note how a call ended: one that returns an errno value, -1 with errno, or a pointer. */
void note_error(const char *name, int error);
void note_call(const char *name, int result);
void note_made(const char *name, const void *object);

const char *error_name(int error);
const char *state_name(enum ibv_qp_state state);
bool readable(int fd, int milliseconds);
