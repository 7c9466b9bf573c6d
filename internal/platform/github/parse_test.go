package github

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

func TestAPIRoots(t *testing.T) {
	for address, want := range map[string]string{
		"":                                 "https://api.github.com/",
		"https://github.com/":              "https://api.github.com/",
		"https://api.github.com":           "https://api.github.com/",
		"https://acme.ghe.com":             "https://api.acme.ghe.com/",
		"https://git.example.com":          "https://git.example.com/api/v3/ https://git.example.com/",
		"https://git.example.com/api/v3":   "https://git.example.com/api/v3/",
		"git.example.com":                  "",
		"https://u:secret@git.example.com": "",
	} {
		roots, err := apiRoots(address)
		var got []string
		for _, root := range roots {
			got = append(got, root.String())
		}
		if strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %v, %v; want %s", address, got, err, want)
		}
	}
}

var repoAddresses = map[string]string{
	"acme/shop": "acme/shop", "https://github.com/acme/shop.git": "acme/shop", "git@github.com:acme/shop.git": "acme/shop",
	"ssh://git@git.example.com:22/acme/shop/": "acme/shop", "github.com/acme/shop": "acme/shop", "shop": "", "acme/shop/tree/main": "", "acme/..": "", "acme/a?b": "",
}

func TestParseRepo(t *testing.T) {
	for address, want := range repoAddresses {
		if got, err := ParseRepo(address); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q: got %v, %v; want %q", address, got, err, want)
		}
	}
}

func FuzzParseRepo(f *testing.F) {
	for address := range repoAddresses {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if repo, err := ParseRepo(address); err == nil && (escapePath(repo.String()) != repo.String() || strings.Count(repo.String(), "/") != 1) {
			t.Errorf("%q gave %q, which is not safe in a path", address, repo)
		}
	})
}

func FuzzParseEvent(f *testing.F) {
	f.Add("pull_request", `{"repository": {"full_name": "acme/shop"}, "pull_request": {"number": 1}}`)
	f.Add("check_run", `{"repository": {"full_name": "acme/../x"}, "check_run": {"head_sha": "x"}}`)
	f.Add("push", `null`)
	f.Fuzz(func(t *testing.T, eventType, payload string) {
		event, err := ParseEvent(eventType, "", []byte(payload))
		if err == nil && !strings.HasPrefix(eventType, "installation") && !event.Repo().valid() {
			t.Errorf("accepted the repository %q", event.Repo())
		}
	})
}

func FuzzNextQuery(f *testing.F) {
	f.Add(`<https://api.github.com/x?page=1>; rel="prev", <https://api.github.com/x?page=3>; rel="next"`)
	f.Add(`<https://api.github.com/x?page=9>; rel="last"`)
	f.Fuzz(func(t *testing.T, links string) {
		if query := nextQuery(links); query != "" && (!strings.Contains(links, "?"+query+">") || !strings.Contains(links, `rel="next"`)) {
			t.Errorf("%q gave %q", links, query)
		}
	})
}

func FuzzReadArchive(f *testing.F) {
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	err := archive.WriteHeader(&tar.Header{Name: "top/a.yaml", Size: 4})
	if _, writeErr := archive.Write([]byte("a: 1")); errors.Join(err, writeErr, archive.Close()) != nil {
		f.Fatal(err, writeErr)
	}
	f.Add(plain.Bytes())
	f.Add(plain.Bytes()[:514])
	f.Fuzz(func(t *testing.T, plain []byte) {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		if _, err := zipper.Write(plain); errors.Join(err, zipper.Close()) != nil {
			t.Fatal(err)
		}
		readArchive(&packed, map[string]string{"a.yaml": tree.BlobID([]byte("a: 1"))}, func(_ string, content []byte) {
			if string(content) != "a: 1" {
				t.Errorf("kept %q", content)
			}
		})
	})
}
