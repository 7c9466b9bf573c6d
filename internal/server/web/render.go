package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/api"
)

//go:embed templates static
var files embed.FS

// staticVersion changes the addresses of the stylesheet and the script with their content, so browsers can keep them.
var staticVersion = sync.OnceValue(func() string {
	// They are embedded.
	style, _ := files.ReadFile("static/style.css")
	script, _ := files.ReadFile("static/live.js")
	sum := sha256.Sum256(slices.Concat(style, script))
	return hex.EncodeToString(sum[:6])
})

func serveStatic(w http.ResponseWriter, r *http.Request) {
	content, err := files.ReadFile("static/" + r.PathValue("file"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
	// During an upgrade an older replica may be asked for the newer version.
	if asked := r.URL.Query().Get("v"); asked == "" || asked == staticVersion() {
		w.Header().Set("Cache-Control", "public, max-age=86400")
	}
	http.ServeContent(w, r, r.PathValue("file"), time.Time{}, bytes.NewReader(content))
}

// parseTemplates joins each page with the layout and the shared parts, whose names start with "shared".
func (s *site) parseTemplates() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(s.functions()).ParseFS(files, "templates/shared*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is valid.
	pages := map[string]*template.Template{}
	for _, name := range names {
		if page := strings.TrimSuffix(path.Base(name), ".html"); !strings.HasPrefix(page, "shared") {
			pages[page] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
		}
	}
	return pages
}

// frame is what every template gets. Page is the handler's own data.
type frame struct {
	Title, Banner, Who, CSRF string
	Notice                   signal
	UnderWay, HasFields      bool
	// Path is the page's own, to which its forms add their action.
	Path string
	Tabs []tab
	Page any

	visit *visit
}

type tab struct {
	Label, Path string
	Current     bool
	Count       int
}

// May reports whether to offer the visitor an action. The action reviews their access again.
func (f frame) May(verb string, object resource.Object) bool {
	return f.visit.grants.AllowsOn(verb, object)
}

// FirstPage is where a list starts with the same filters, or empty if this is that page.
func (f frame) FirstPage() string {
	if f.visit.param("continue") == "" {
		return ""
	}
	return f.visit.addressWith("continue", "")
}

func (v *visit) write(ctx context.Context, answer reply) {
	if answer.location != "" {
		// http.Redirect would clean the path, which localPath has judged as it is.
		v.writer.Header().Set("Location", answer.location)
		v.writer.WriteHeader(http.StatusSeeOther)
		return
	}
	data := frame{
		Title: answer.title, Banner: v.Banner, CSRF: v.cookie.sign("form"),
		Path: v.request.URL.EscapedPath(), Page: answer.data, visit: v,
		Notice: answer.notice, UnderWay: answer.underWay, HasFields: answer.hasFields,
	}
	if v.grants != nil {
		data.Who, data.Tabs = v.subject.String(), v.tabs()
	}
	var body bytes.Buffer
	if err := v.templates()[answer.template].ExecuteTemplate(&body, "layout", data); err != nil {
		v.Logger.ErrorContext(ctx, "a page could not be rendered", "page", answer.template, "error", err)
		http.Error(v.writer, "the page could not be rendered; see the server's log", http.StatusInternalServerError)
		return
	}
	v.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.writer.WriteHeader(answer.status)
	_, _ = body.WriteTo(v.writer) // The visitor has gone.
}

func (v *visit) tabs() []tab {
	section, _, _ := strings.Cut(strings.TrimPrefix(v.request.URL.Path, "/"), "/")
	waiting, _ := v.waiting() // A count is not worth a page; the tab's own page shows the trouble.
	forMe := slices.DeleteFunc(slices.Clone(waiting), func(r request) bool { return !r.ForMe })
	return []tab{
		{"Apps", "/", section == "" || section == "clusters", 0},
		{"Checks", "/checks", section == "checks", 0},
		{"Trains", "/trains", section == "trains", 0},
		{"Releases", "/releases", section == "releases", 0},
		{"Tracks", "/tracks", section == "tracks" || section == "promotions", 0},
		{"Approvals", "/approvals", section == "approvals", len(forMe)},
		{"Audit log", "/audit", section == "audit", 0},
	}
}

// refusalText leaves out the name of the step that refused.
func refusalText(refusal string) string {
	return strings.TrimPrefix(strings.TrimPrefix(refusal, "forbidden: "), "validation: ")
}

type problemPage struct{ Message, Back string }

// problem shows a refusal as it is. Trouble may quote the database or a registry, so it goes to the log.
func (v *visit) problem(ctx context.Context, err error) reply {
	status, data := api.StatusOf(err), problemPage{Message: refusalText(err.Error()), Back: "/"}
	if status == http.StatusInternalServerError {
		if ctx.Err() == nil {
			v.Logger.ErrorContext(ctx, "a page failed", "route", v.request.Pattern, "error", err)
		}
		data.Message = "the server ran into trouble; try again, and see its log if this lasts"
	}
	if name, bare := strings.CutPrefix(data.Message, "not found: "); bare {
		data.Message = "there is no " + name + " here; it may have been deleted"
	}
	title := http.StatusText(status)
	if v.request.Method == http.MethodPost {
		title, data.Back = "That did not go through", v.parent()
	} else if status != http.StatusNotFound && v.request.URL.RawQuery != "" {
		// A filter may be at fault.
		data.Back = localPath(v.request.URL.EscapedPath())
	}
	answer := page("problem", title, data)
	answer.status = status
	return answer
}
