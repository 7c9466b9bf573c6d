package github

import "sync/atomic"

// Trouble keeps the first temporary error that a piece of work has met. It is for work that turns
// errors into text, or passes over them. A nil Trouble keeps nothing.
type Trouble struct{ first atomic.Pointer[error] }

// Note keeps err if it is temporary, and returns it.
func (t *Trouble) Note(err error) error {
	if t != nil && Temporary(err) {
		t.first.CompareAndSwap(nil, &err)
	}
	return err
}

// Err returns the error that was kept, if any.
func (t *Trouble) Err() error {
	if t == nil || t.first.Load() == nil {
		return nil
	}
	return *t.first.Load()
}

// Noting returns a view of the session that notes its errors, those of its trees' later reads included.
func (s *Session) Noting(trouble *Trouble) *Session {
	view := *s
	view.trouble = trouble
	return &view
}
