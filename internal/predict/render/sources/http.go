package sources

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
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

// download reads a URL, which may be relative to the repository's. It tries again after a server's error.
func (s *session) download(ctx context.Context, repository HelmRepository, reference string) ([]byte, error) {
	client, err := s.transport.do(ctx, repository.URL, repository.client)
	if err != nil {
		return nil, err
	}
	request, err := repository.request(ctx, reference)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		data, status, err := get(client, request)
		if passing := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests; !passing || attempt == attempts {
			return data, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(time.Duration(attempt) * firstPause):
		}
	}
}

func get(client *http.Client, request *http.Request) (data []byte, status int, err error) {
	// The query may hold a signature.
	where := request.URL.Host + request.URL.Path
	response, err := client.Do(request)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		err = failed.Err
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", where, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch status = response.StatusCode; status {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, status, fmt.Errorf("%s answered %d; give its login with helm repo add", where, status)
	default:
		return nil, status, fmt.Errorf("%s answered %d", where, status)
	}
	if data, err = io.ReadAll(io.LimitReader(response.Body, maxDownloadBytes+1)); err != nil {
		return nil, status, fmt.Errorf("%s: %w", where, err)
	}
	if len(data) > maxDownloadBytes {
		return nil, status, fmt.Errorf("%s is larger than %d MiB", where, maxDownloadBytes>>20)
	}
	return data, status, nil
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
	return errors.New(strings.NewReplacer(host[:at+1], "", user+":***@", "", user+":xxxxx@", "", user+"@", "").Replace(err.Error()))
}
