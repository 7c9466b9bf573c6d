package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/server/setup"
)

// needs are all that the App asks for, and the part of it without which this server fails.
type needs struct{ all, vital setup.Manifest }

func needsOf(manifest setup.Manifest, used usage) needs {
	vital := setup.Manifest{
		Permissions: github.Permissions{
			"checks": github.Write, "pull_requests": github.Write,
			"contents": github.Read, "issues": github.Read, "merge_queues": github.Read,
		},
		Events: []string{"check_run", "check_suite", "issue_comment", "merge_group", "pull_request", "push"},
	}
	if used.train {
		maps.Copy(vital.Permissions, github.Permissions{"contents": github.Write, "statuses": github.Read})
		vital.Events = append(vital.Events, "pull_request_review", "status")
	}
	return needs{manifest, vital}
}

// lacking lists the permissions of which lacks is true, and says how grave that is.
func (n needs) lacking(lacks func(one github.Permissions) bool) (string, Status) {
	var missing []string
	status := OK
	for _, name := range slices.Sorted(maps.Keys(n.all.Permissions)) {
		if !lacks(github.Permissions{name: n.all.Permissions[name]}) {
			continue
		}
		missing = append(missing, fmt.Sprintf("%s: %s", name, n.all.Permissions[name]))
		if level, vital := n.vital.Permissions[name]; vital && lacks(github.Permissions{name: level}) {
			status = Fail
		} else if status == OK {
			status = Warn
		}
	}
	return strings.Join(missing, ", "), status
}

// enoughForChecks explains why a lack is only a warning.
const enoughForChecks = "; checks work, but releases, tracks or teams may not"

func (n needs) checkPermissions(a app) Finding {
	missing, status := n.lacking(func(one github.Permissions) bool { return !a.Permissions.Covers(one) })
	switch status {
	case OK:
		return permissions.ok("the App has all that app.yml asks for")
	case Warn:
		missing += enoughForChecks
	}
	return permissions.find(status, "the App lacks %s", missing).
		mend("grant that at %s/permissions, and accept it on each installation", a.settingsURL())
}

func (n needs) checkEvents(a app) Finding {
	missing := slices.DeleteFunc(slices.Clone(n.all.Events), func(event string) bool {
		return slices.Contains(a.Events, event)
	})
	if len(missing) == 0 {
		return events.ok("the App hears all that app.yml asks for")
	}
	finding := events.fail("the App does not hear %s", strings.Join(missing, ", "))
	if !slices.ContainsFunc(missing, func(event string) bool { return slices.Contains(n.vital.Events, event) }) {
		finding = events.warn("%s%s", finding.Message, enoughForChecks)
	}
	return finding.mend("subscribe to that at %s/permissions", a.settingsURL())
}
