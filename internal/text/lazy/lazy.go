// Package lazy compiles patterns when they are first used, since every command and worker pays for a start.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is regexp.MustCompile, put off.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
