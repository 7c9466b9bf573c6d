package sources

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// Pick returns the wanted version itself or, as Helm does, the highest that is in its range.
// Nothing wanted means the highest release.
func Pick(versions []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(versions, wanted) {
		return wanted, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("it has no %q; correct the revision", wanted)
	}
	var best *semver.Version
	for _, text := range versions {
		version, err := semver.NewVersion(text)
		if err == nil && constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", fmt.Errorf("none of its %d versions matches %q; correct the revision", len(versions), cmp.Or(wanted, "*"))
	}
	return best.Original(), nil
}
