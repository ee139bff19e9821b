package ia

// #include <stdlib.h>
// #include <unistd.h>
// static pid_t fork_and_exit(void)
// {
// 	pid_t child = fork();
// 	if (child == 0)
// 		exit(0);
// 	return child;
// }
import "C"

// forkExitingChild forks a child that calls exit at once, as a C program's would. Unlike a child of Go's,
// it runs the fork handlers and the destructors of the loaded libraries.
func forkExitingChild() (int, error) {
	child, err := C.fork_and_exit()
	if child < 0 {
		return 0, err
	}
	return int(child), nil
}
