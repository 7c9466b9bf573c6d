// Package confine takes away a process's rights to all but its own memory and the pipes that it has.
package confine

import (
	"context"
	"errors"
	"net"
	"net/http"
	_ "time/tzdata" // a CronJob's time zone is checked where no file can be opened
)

// Self confines this process for good, as far as the kernel can. It says what is left open, and why.
func Self() (gaps []string) {
	refuseNetwork()
	filesErr := restrictFiles()
	if filesErr != nil {
		gaps = append(gaps, "Landlock is missing, which leaves seccomp alone to keep them from files: "+filesErr.Error())
	}
	if err := restrictCalls(filesErr == nil); err != nil {
		gaps = append(gaps, "seccomp is missing, which is to keep them from sockets and processes: "+err.Error())
	}
	return gaps
}

// refuseNetwork works on every system, and gives an engine that calls out a plain answer.
func refuseNetwork() {
	refuse := func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("rendering and judging may not use the network")
	}
	http.DefaultTransport = &http.Transport{DialContext: refuse}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: refuse}
}
