package apply_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func TestEachCallersRefusalsAreRecordedUpToARateAndASize(t *testing.T) {
	now := time.Now()
	service := apply.New(storetest.SQLite(t), apply.Options{Now: func() time.Time { return now }})
	huge := strings.Repeat("é\x00", 1<<16)
	refuse := func(name string, times int) []resource.AuditEvent {
		subject, cause := resource.Account("default", name), errors.New(huge)
		for range times {
			asked := resource.Permission{Verb: huge, Kind: huge, Namespace: huge, Name: huge}
			if err := service.Refuse(t.Context(), subject, apply.SourceAPI, asked, cause); !errors.Is(err, cause) {
				t.Fatal("the caller was told something else")
			}
		}
		return Events(t, service, resource.AuditQuery{Subject: subject.String(), Limit: 1000})
	}
	events := refuse("noisy", 500)
	if e := events[0]; len(events) != 100 || len(e.Verb+e.Kind+e.Namespace+e.Name+e.Detail) > 2<<10 {
		t.Errorf("%d events, with a detail of %d bytes and a name of %d", len(events), len(e.Detail), len(e.Name))
	}
	if events := refuse("quiet", 1); len(events) != 1 {
		t.Error("one caller kept another out of the log")
	}
	now = now.Add(11 * time.Second)
	if events := refuse("noisy", 2); len(events) != 101 || !strings.Contains(events[0].Detail, "and 400 refusals before it") {
		t.Errorf("%d events, and the last does not count the 400 that were left out", len(events))
	}
}
