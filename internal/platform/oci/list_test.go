package oci_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
)

func TestTagsArePagedToTheEnd(t *testing.T) {
	var all []string
	for i := range 2500 {
		all = append(all, fmt.Sprintf("t%04d", i))
	}
	for name, tc := range map[string]struct {
		size int
		link string
	}{
		"short pages with links":        {100, `</v2/acme/app/tags/list?last=%s>; rel="next"`},
		"a link back before the next":   {700, `<?last=>; rel="prev", <?last=%s>; rel=next`},
		"full pages that have no links": {1000, ""},
	} {
		registry := registrytest.InMemory(t)
		registry.Intercept("GET tags", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			rest := all[slices.Index(all, r.FormValue("last"))+1:]
			page := rest[:min(tc.size, len(rest))]
			if tc.link != "" && len(page) < len(rest) {
				w.Header().Set("Link", fmt.Sprintf(tc.link, page[len(page)-1]))
			}
			_ = json.NewEncoder(w).Encode(map[string]any{"tags": page})
		})
		if got, err := registry.Open().Tags(t.Context()); !slices.Equal(got, all) {
			t.Errorf("%s: %d tags, %v", name, len(got), err)
		}
	}
}

func TestFault20AFailedPageFailsTheList(t *testing.T) {
	for name, tc := range map[string]struct {
		status          int
		link, body, err string
	}{
		"server error":     {status: 500, err: "500"},
		"not found":        {status: 404, err: "404"},
		"a proxy's page":   {status: 200, body: "<html>", err: "not a tag list"},
		"some other JSON":  {status: 200, body: `{"message": "hello"}`, err: "not a tag list"},
		"cut short":        {status: 200, body: `{"tags": ["b",`, err: "not a tag list"},
		"a loop":           {status: 200, body: `{"tags": ["b"]}`, link: "<?last=a>", err: "never end"},
		"a garbled link":   {status: 200, body: `{"tags": ["b"]}`, link: "next", err: "Link header"},
		"another registry": {status: 200, body: `{"tags": ["b"]}`, link: "<http://" + registrytest.InMemory(t).Host + "/v2/>", err: "not on this registry"},
	} {
		t.Run(name, func(t *testing.T) {
			registry := registrytest.InMemory(t)
			registry.Intercept("GET tags", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				status, link, body := tc.status, tc.link, tc.body
				if r.FormValue("last") == "" {
					status, link, body = 200, "<?last=a>", `{"tags": ["a"]}`
				}
				w.Header().Set("Link", link)
				w.WriteHeader(status)
				_, _ = w.Write([]byte(body))
			})
			tags, err := registry.Open().Tags(t.Context())
			wantError(t, err, tc.err)
			if tags != nil || errors.Is(err, oci.ErrNotFound) {
				t.Errorf("got %v, %v", tags, err)
			}
		})
	}
}

func TestAnUnknownRepositoryIsNotAnEmptyOne(t *testing.T) {
	if _, err := registrytest.InMemory(t).Open().Tags(t.Context()); !errors.Is(err, oci.ErrNotFound) {
		t.Errorf("error = %v", err)
	}
}
