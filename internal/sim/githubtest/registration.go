package githubtest

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
)

// appManifest is what a browser posts to register an App.
type appManifest struct {
	URL         string               `json:"url"`
	RedirectURL string               `json:"redirect_url"`
	Hook        struct{ URL string } `json:"hook_attributes"`
	Permissions map[string]string    `json:"default_permissions"`
	Events      []string             `json:"default_events"`
}

// manifestFlow remakes the fake's one App from a manifest. Nobody is asked to confirm.
type manifestFlow struct {
	*Server
	codes map[string]appManifest
}

func init() {
	extend(func(s *Server) {
		flow := manifestFlow{s, map[string]appManifest{}}
		s.mux.HandleFunc("POST /settings/apps/new", flow.register)
		s.mux.HandleFunc("POST /organizations/{org}/settings/apps/new", flow.register)
		s.route("POST /app-manifests/{code}/conversions", anyone, flow.convert)
		s.route("GET /app/hook/config", asApp, func(*request) reply {
			if s.hooks.url == "" {
				return notFound()
			}
			hook := object{"url": s.hooks.url, "content_type": "json", "insecure_ssl": "0"}
			if s.hooks.secret != "" {
				hook["secret"] = "********"
			}
			return ok(hook)
		})
	})
}

func (f manifestFlow) register(w http.ResponseWriter, r *http.Request) {
	var manifest appManifest
	err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &manifest)
	if err != nil || manifest.URL == "" || manifest.RedirectURL == "" || manifest.Hook.URL == "" {
		http.Error(w, "The manifest needs url, redirect_url and hook_attributes.url.", http.StatusUnprocessableEntity)
		return
	}
	defer f.lock()()
	code := rand.Text()
	f.codes[code] = manifest
	back := url.Values{"code": {code}, "state": {r.URL.Query().Get("state")}}
	http.Redirect(w, r, manifest.RedirectURL+"?"+back.Encode(), http.StatusFound)
}

func (f manifestFlow) convert(r *request) reply {
	manifest, known := f.codes[r.PathValue("code")]
	if !known {
		return notFound()
	}
	delete(f.codes, r.PathValue("code"))
	f.options.Permissions, f.options.Events = manifest.Permissions, manifest.Events
	f.hooks.url, f.hooks.secret = manifest.Hook.URL, rand.Text()
	app := f.appJSON(AppID, AppSlug)
	maps.Copy(app, object{"client_secret": ClientSecret, "webhook_secret": f.hooks.secret, "pem": string(f.keyPEM())})
	return created(app)
}
