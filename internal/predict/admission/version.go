package admission

import (
	"fmt"
	"regexp"
	"strconv"
)

// The minor versions of Kubernetes 1 that the linked libraries can emulate.
const (
	OldestMinor = 33
	NewestMinor = 36
)

var versionPattern = regexp.MustCompile(`^v?1\.(\d{1,3})(?:\.(\d{1,3}))?(?:[-+][0-9A-Za-z.+-]*)?$`)

// KubeVersion is a cluster's version, always of major version 1.
type KubeVersion struct {
	Minor, Patch int
}

// ParseKubeVersion accepts 1.34, v1.34.3 and v1.34.3-eks-1; empty means the newest known.
func ParseKubeVersion(text string) (KubeVersion, error) {
	if text == "" {
		return KubeVersion{Minor: NewestMinor}, nil
	}
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return KubeVersion{}, fmt.Errorf("%q is not a Kubernetes version; write it as 1.34 or 1.34.3", text)
	}
	minor, _ := strconv.Atoi(match[1])
	patch, _ := strconv.Atoi(match[2])
	return KubeVersion{Minor: minor, Patch: patch}, nil
}

// Emulated returns the nearest minor version that can be judged. Versions that agree on it can
// share a process.
func (v KubeVersion) Emulated() int { return min(max(v.Minor, OldestMinor), NewestMinor) }

// String returns the version as Helm charts see it, such as v1.34.0.
func (v KubeVersion) String() string { return fmt.Sprintf("v1.%d.%d", v.Minor, v.Patch) }
