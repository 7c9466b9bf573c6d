// Package bench times the built binary, process start included, on a fleet of environments that it
// makes from the example chart.
package bench
