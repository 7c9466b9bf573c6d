package oci

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// MaxGlanceBytes is the size of the largest manifest or blob that a glance reads.
const MaxGlanceBytes = 10 << 20

var (
	errHidden   = errors.New("has no such repository, or does not show it to this login")
	errOversize = fmt.Errorf("holds a manifest or a signature of more than %d MiB", MaxGlanceBytes>>20)
)

// Reach bounds a client that looks up names which somebody else has chosen.
type Reach struct {
	// IsListed, if set, says which host[:port] may be at a private address.
	IsListed func(host string) bool
	// Anonymous uses no login.
	Anonymous bool
}

// Glancing returns a client for one short piece of work. It waits out no long rate limit, and asks a
// credential helper once for each host.
func (c *Client) Glancing(reach Reach) *Client {
	retrying := *c.transport
	if retrying.maxWait = time.Second; reach.IsListed != nil {
		retrying.next = guard{isListed: reach.IsListed, open: retrying.next, public: c.public()}
	}
	if reach.Anonymous {
		return &Client{transport: &retrying, registries: &retrying}
	}
	glancing := &Client{options: c.options, logins: c.logins, transport: &retrying, registries: &retrying}
	if ecr, renews := c.registries.(*ecrTransport); renews {
		glancing.registries = &ecrTransport{next: &retrying, logins: ecr.logins}
	}
	glancing.resolved = &sync.Map{}
	return glancing
}

// Content is a manifest, a blob or a list of referrers.
type Content struct {
	MediaType, Digest string
	Data              []byte
}

// Glance asks for the manifest behind a tag or a digest, and leaves out its data unless the registry
// sent that anyway. The error is ErrNotFound only if the repository may be read and has no such manifest.
func (r *Repository) Glance(ctx context.Context, reference string) (Content, error) {
	options, err := r.options(ctx, transport.PullScope)
	if err != nil {
		return Content{}, err
	}
	head, err := remote.Head(r.reference(reference), options...)
	if err == nil {
		return Content{MediaType: string(head.MediaType), Digest: head.Digest.String()}, nil
	}
	// The answer to a HEAD does not say what it is that was not found.
	if statusOf(err) == http.StatusNotFound || lacksHead(err) {
		return r.ReadManifest(ctx, reference)
	}
	return Content{}, err
}

// lacksHead reports whether a registry leaves out HEAD, or its headers.
func lacksHead(err error) bool {
	return statusOf(err) == http.StatusMethodNotAllowed || strings.Contains(err.Error(), "response did not include")
}

// ReadManifest is Glance with the data. It counts as a pull.
func (r *Repository) ReadManifest(ctx context.Context, reference string) (Content, error) {
	options, err := r.options(ctx, transport.PullScope)
	if err != nil {
		return Content{}, err
	}
	found, err := remote.Get(r.reference(reference), options...)
	if err != nil {
		return Content{}, r.absence(ctx, err)
	}
	return bounded(Content{MediaType: string(found.MediaType), Digest: found.Digest.String(), Data: found.Manifest})
}

// ReadBlob returns a small blob, such as a configuration or a signature.
func (r *Repository) ReadBlob(ctx context.Context, digest string) (Content, error) {
	data, err := r.blob(ctx, digest, MaxGlanceBytes+1)
	if err != nil {
		return Content{}, r.absence(ctx, err)
	}
	return bounded(Content{Digest: digest, Data: data})
}

// ReadReferrers returns the index of what refers to a manifest, also where a registry keeps it under a tag.
func (r *Repository) ReadReferrers(ctx context.Context, digest string) (Content, error) {
	options, err := r.options(ctx, transport.PullScope)
	if err != nil {
		return Content{}, err
	}
	index, err := remote.Referrers(r.name.Digest(digest), options...)
	if err != nil {
		return Content{}, err
	}
	data, dataErr := index.RawManifest()
	mediaType, typeErr := index.MediaType()
	own, digestErr := index.Digest()
	if err := errors.Join(dataErr, typeErr, digestErr); err != nil {
		return Content{}, err
	}
	return bounded(Content{MediaType: string(mediaType), Digest: own.String(), Data: data})
}

func bounded(content Content) (Content, error) {
	if len(content.Data) > MaxGlanceBytes {
		return Content{}, errOversize
	}
	return content, nil
}

// absence tells what is not there from what is not shown, since some registries answer both with 404.
func (r *Repository) absence(ctx context.Context, err error) error {
	refusal, _ := errors.AsType[*transport.Error](err)
	if refusal == nil || refusal.StatusCode != http.StatusNotFound {
		return err
	}
	if slices.ContainsFunc(refusal.Errors, func(d transport.Diagnostic) bool {
		return d.Code == transport.ManifestUnknownErrorCode || d.Code == transport.BlobUnknownErrorCode
	}) {
		return ErrNotFound
	}
	listing, err := r.request(ctx, transport.PullScope, http.MethodGet, r.url("tags/list?n=1"), http.StatusOK)
	if statusOf(err) == http.StatusNotFound || isDenied(err) {
		return errHidden
	} else if err != nil {
		return err
	}
	_ = listing.Body.Close()
	return ErrNotFound
}

// Excuse completes "the registry …" for a glance that failed. It quotes nothing of the registry or the
// network, so a pull request may be shown it.
func Excuse(err error) string {
	switch status := statusOf(err); {
	case errors.Is(err, errHidden), errors.Is(err, errOversize):
		return err.Error()
	case errors.Is(err, ErrPrivateAddress):
		return "leads to " + ErrPrivateAddress.Error()
	case errors.As(err, new(*RateLimitError)):
		return "is rate limiting requests"
	case denies(status):
		return "refused access: the name is wrong, or it takes another login"
	case status != 0:
		return fmt.Sprintf("answered with status %d", status)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "has a certificate that is not trusted here"
	case errors.Is(err, errKeychain):
		return "was not asked, since Docker's credential helper failed"
	case errors.As(err, new(net.Error)):
		return "could not be reached"
	}
	return "gave no answer that can be used"
}
