package train

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// sightingLife bounds what pages cost of GitHub's rate limit: one look at a project in this time.
	sightingLife = 30 * time.Second
	// lookPatience is how long a reader waits for GitHub, and lookTimeout how long the look itself does.
	lookPatience, lookTimeout = 1500 * time.Millisecond, time.Minute
	watchedProjects           = 500
)

// Sighting is a project's open changes at one time.
type Sighting struct {
	Changes
	// Time is zero until GitHub has answered once. Err is why it could not.
	Time time.Time
	Err  error
	// Looking says that a newer one is on its way.
	Looking bool
}

// Lookout is OpenChanges for pages: readers share a look, and a slow GitHub holds none of them up.
type Lookout struct {
	train   *Train
	mutex   sync.Mutex
	watches *lru.Cache[resource.Ref, *watch]
}

type watch struct {
	last Sighting
	// of is the project's spec and last release at the latest look. A change of either outdates it.
	of projectVersion
	// looked is closed when the latest look has ended.
	looked chan struct{}
}

type projectVersion struct {
	uid, lastRun string
	generation   int64
}

// NewLookout returns a Lookout that has seen nothing yet.
func NewLookout(t *Train) *Lookout {
	watches, _ := lru.New[resource.Ref, *watch](watchedProjects) // The size is positive.
	return &Lookout{train: t, watches: watches}
}

// See returns the newest sighting that it can get within a moment. The caller decides who may see it.
func (l *Lookout) See(ctx context.Context, project *resource.Project) Sighting {
	w, looked := l.lookIfDue(ctx, project)
	select {
	case <-looked:
	case <-ctx.Done():
	case <-time.After(lookPatience):
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return w.last
}

// Forget has the next reader of a project look again.
func (l *Lookout) Forget(project resource.Ref) { l.watches.Remove(project) }

func (l *Lookout) lookIfDue(ctx context.Context, project *resource.Project) (*watch, <-chan struct{}) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	version := projectVersion{project.Metadata.UID, project.Status.LastRun, project.Metadata.Generation}
	w, known := l.watches.Get(resource.RefOf(project))
	if !known || w.of != version {
		w = &watch{of: version}
		l.watches.Add(resource.RefOf(project), w)
	}
	if !w.last.Looking && l.train.Apply.Now().Sub(w.last.Time) >= sightingLife {
		w.last.Looking, w.looked = true, make(chan struct{})
		go l.look(context.WithoutCancel(ctx), w, project)
	}
	return w, w.looked
}

func (l *Lookout) look(ctx context.Context, w *watch, project *resource.Project) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	changes, err := l.train.OpenChanges(ctx, project)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	w.last = Sighting{Changes: changes, Time: l.train.Apply.Now(), Err: err}
	close(w.looked)
}

// Green lists the changes that a run would take, each at its head.
func (c Changes) Green() (pins []resource.Pin) {
	for _, change := range c.Open {
		if c.Refusal == "" && change.Exclusion == "" && len(change.Needs) == 0 {
			pins = append(pins, change.Pin)
		}
	}
	return pins
}
