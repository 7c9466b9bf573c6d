package sources

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const (
	attempts   = 3
	firstPause = 250 * time.Millisecond
)

// download reads a URL, which may be relative to the repository's.
func (s *session) download(ctx context.Context, repository HelmRepository, reference string) (data []byte, err error) {
	err = s.get(ctx, repository, reference, nil, func(_ http.Header, body io.Reader) (err error) {
		data, err = io.ReadAll(body)
		return err
	})
	return data, err
}

// readBody takes an answer as it arrives.
type readBody func(header http.Header, body io.Reader) error

// get calls read unless the conditions show that nothing has changed. It tries again after a server's error.
func (s *session) get(
	ctx context.Context, from HelmRepository, reference string, conditions http.Header, read readBody,
) error {
	client, err := s.transport.do(ctx, from.URL, from.client)
	if err != nil {
		return err
	}
	request, err := from.request(ctx, reference)
	if err != nil {
		return err
	}
	maps.Copy(request.Header, conditions)
	for attempt := 1; ; attempt++ {
		status, err := getOnce(client, request, read)
		if status == http.StatusNotModified && len(conditions) > 0 {
			return nil
		}
		passing := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
		if !passing || attempt == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Duration(attempt) * firstPause):
		}
	}
}

func getOnce(client *http.Client, request *http.Request, read readBody) (status int, err error) {
	// The query may hold a signature.
	where := request.URL.Host + request.URL.Path
	response, err := client.Do(request)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		err = failed.Err
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", where, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch status = response.StatusCode; status {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return status, fmt.Errorf("%s answered %d; give its login with helm repo add", where, status)
	default:
		return status, fmt.Errorf("%s answered %d", where, status)
	}
	body := &io.LimitedReader{R: response.Body, N: maxDownloadBytes + 1}
	if err = read(response.Header, body); body.N == 0 {
		return status, fmt.Errorf("%s is larger than %d MiB", where, maxDownloadBytes>>20)
	}
	if err != nil {
		return status, fmt.Errorf("%s: %w", where, err)
	}
	return status, nil
}

// request carries the login only to the repository's own host, unless the user said otherwise.
func (r HelmRepository) request(ctx context.Context, reference string) (*http.Request, error) {
	base, err := url.Parse(r.URL)
	if err != nil {
		return nil, errors.New("the repository's URL is malformed")
	}
	target, err := base.JoinPath("/").Parse(reference)
	if err != nil {
		return nil, errors.New("the repository's index gives a malformed URL")
	}
	sameHost := target.Scheme == base.Scheme && target.Host == base.Host
	if sameHost && target.RawQuery == "" {
		target.RawQuery = base.RawQuery
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err == nil && r.Username != "" && (sameHost || r.PassCredentialsAll) {
		request.SetBasicAuth(r.Username, r.Password)
	}
	return request, err
}

func (r HelmRepository) client() (*http.Client, error) {
	if r.CAFile == "" && r.CertFile == "" && !r.InsecureSkipTLSVerify {
		return http.DefaultClient, nil
	}
	config := &tls.Config{InsecureSkipVerify: r.InsecureSkipTLSVerify}
	if r.CAFile != "" {
		authorities, err := os.ReadFile(r.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(authorities)
	}
	if r.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(r.CertFile, r.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config}}, nil
}

// redact removes from an error the login that a URL holds.
func redact(err error, repoURL string) error {
	_, rest, _ := strings.Cut(repoURL, "://")
	host, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(host, '@')
	if at < 0 {
		return err
	}
	user, _, _ := strings.Cut(host[:at], ":")
	logins := strings.NewReplacer(host[:at+1], "", user+":***@", "", user+":xxxxx@", "", user+"@", "")
	return errors.New(logins.Replace(err.Error()))
}
