// Package released holds only tests. They keep the promises of the last release: its Go API, its
// flags, and the results, known findings and replays that its users have stored.
//
// testdata records that release, so the tests need no history. After the next one, build it in a
// checkout of its own, and run:
//
//	go test ./internal/test/released -release /path/to/checkout
//
// That rewrites api/, flags.txt and finding-ids.txt. The other files were written by a released
// dtestx, or accepted by it, and then had their host names and paths replaced. Add to them, and
// never rewrite one.
package released
