// Package hostile runs the commands under low limits, signals, suspensions and odd settings, and requires that none
// blames the provider for them. Its tests have the build tag hostile, and need root.
package hostile
