// Package phrase words counts and lists for people.
package phrase

import (
	"strconv"
	"strings"
)

// Count returns a number and a noun that agrees with it, such as "2 environments".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// AndMore stands for n items that a list leaves out.
func AndMore(n int) string { return "and " + strconv.Itoa(n) + " more" }

// Some lists the first few names, as many as shown, and counts the rest.
func Some(names []string, shown int) string { return SomeJoined(names, ", ", shown) }

// SomeJoined is Some with another separator.
func SomeJoined(items []string, separator string, shown int) string {
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return strings.Join(items[:shown], separator) + " " + AndMore(len(items)-shown)
}
