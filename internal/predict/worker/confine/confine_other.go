//go:build !linux

package confine

import "runtime"

func restrictFiles() error { return unsupportedError(runtime.GOOS) }

func restrictCalls(bool) error { return unsupportedError(runtime.GOOS) }

type unsupportedError string

func (e unsupportedError) Error() string { return "that needs Linux, and this is " + string(e) }
