//go:build unix

package worker

import (
	"os"
	"os/exec"
	"syscall"
)

// niceness leaves a worker about a tenth of a processor that its parent wants too.
const niceness = 10

// startInBackground goes by a process group, since on Linux a priority is otherwise one thread's.
func startInBackground(command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return err
	}
	// It is refused where the parent's own priority is lower still.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, command.Process.Pid, niceness)
	return nil
}

// standardInput is one that the runtime polls, so that an answer need not wake a second thread.
func standardInput() *os.File {
	if syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin
	}
	return os.NewFile(uintptr(syscall.Stdin), os.Stdin.Name())
}
