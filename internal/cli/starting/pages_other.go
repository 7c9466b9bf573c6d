//go:build !linux

package starting

func useHugePages() {}
