package web

import (
	"net/http"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
)

func TestWhoeverTakesAFreedLoginSignsInWithNoRole(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	applytest.Apply(t, r.Apply, `
kind: Role
metadata: {name: reader}
spec: {rules: [{verbs: [get], kinds: [CheckReport]}]}
---
kind: RoleBinding
metadata: {name: reader}
spec: {roleRef: {name: reader}, subjects: [{kind: User, name: reviewer}]}`)
	const checks = "/checks?repository=acme/shop"
	first := r.person("reviewer").get(checks).wants(http.StatusOK)
	r.hub.Reassign("reviewer")
	r.person("reviewer").get(checks).wants(http.StatusForbidden)
	first.get(checks).wants(http.StatusOK)
}
