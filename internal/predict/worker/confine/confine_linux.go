package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// restrictFiles leaves only the places where Go looks for time zones: a refusal there would
// replace the API server's words for a zone that does not exist.
func restrictFiles() error {
	if _, err := ll.LandlockGetABIVersion(); err != nil {
		return fmt.Errorf("it needs Linux 5.13 with landlock among its security modules (%w)", err)
	}
	zones := landlock.RODirs("/usr/share/zoneinfo", "/usr/share/lib/zoneinfo", "/usr/lib/locale/TZ", "/etc/zoneinfo")
	//nolint:staticcheck // it is where the time package looks last
	archive := landlock.ROFiles(filepath.Join("/", runtime.GOROOT(), "lib/time/zoneinfo.zip"))
	return landlock.V9.BestEffort().Restrict(zones.IgnoreIfMissing(), archive.IgnoreIfMissing())
}

// allowedCalls are what the Go runtime, and a C library if one is linked, need to compute and to use
// descriptors. No processor has all of these names.
const allowedCalls = `
	read readv pread64 write writev close lseek fcntl fcntl64
	fstat fstat64 newfstatat fstatat64 statx getdents64 readlinkat getcwd
	brk mmap mmap2 mremap munmap mprotect madvise mincore membarrier
	futex futex_time64 sched_yield sched_getaffinity set_robust_list rseq arch_prctl exit exit_group
	rt_sigaction rt_sigprocmask rt_sigreturn sigreturn sigaltstack restart_syscall
	epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd2 pipe2
	nanosleep clock_nanosleep clock_gettime clock_gettime64 gettimeofday getrusage getrandom
	getpid gettid getuid geteuid getgid getegid uname`

// restrictCalls refuses every other system call, and so sockets, exec, ptrace and signals to others.
// Where Landlock does not say which files can be opened, every file is absent.
func restrictCalls(landlocked bool) error {
	processor, err := arch.GetInfo("")
	if err != nil {
		return err
	}
	allowed := seccomp.SyscallGroup{Action: seccomp.ActionAllow, NamesWithCondtions: []seccomp.NameWithConditions{
		onlyIf("clone", seccomp.BitsSet, unix.CLONE_THREAD),
		onlyIf("tgkill", seccomp.Equal, uint64(os.Getpid())),
		// The runtime names its mappings.
		onlyIf("prctl", seccomp.Equal, unix.PR_SET_VMA),
	}}
	allowed.Names = slices.DeleteFunc(strings.Fields(allowedCalls), func(name string) bool {
		_, known := processor.SyscallNames[name]
		return !known
	})
	opening := seccomp.SyscallGroup{Action: seccomp.ActionAllow, Names: []string{"openat"}}
	if !landlocked {
		opening.Action = seccomp.ActionErrno | seccomp.Action(unix.ENOENT)
	}
	// A filter cannot see the flags of clone3. Where that is absent, a C library falls back on clone.
	absent := seccomp.SyscallGroup{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}}
	// The thread that gives up new privileges must be the one that loads the filter.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionErrno, Syscalls: []seccomp.SyscallGroup{absent, opening, allowed},
	}})
}

// onlyIf allows a call by its first argument.
func onlyIf(name string, is seccomp.Operation, value uint64) seccomp.NameWithConditions {
	return seccomp.NameWithConditions{Name: name, Conditions: seccomp.ArgumentConditions{{Operation: is, Value: value}}}
}
