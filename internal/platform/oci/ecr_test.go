package oci_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
)

const ecrHost = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"

// fakeECR takes only the password of the present half day, and hands that out through AWS's API.
type fakeECR struct {
	*registrytest.Registry
	halfDay, issued atomic.Int32
	noRole          atomic.Bool
}

func (e *fakeECR) password() string { return fmt.Sprint("password-", e.halfDay.Load()) }

func startECR(t *testing.T) *fakeECR {
	e := &fakeECR{Registry: registrytest.InMemory(t)}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signed := strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/ecr/")
		if e.noRole.Load() || !signed || !strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".GetAuthorizationToken") {
			http.Error(w, `{"__type": "AccessDeniedException"}`, http.StatusBadRequest)
			return
		}
		e.issued.Add(1)
		token := base64.StdEncoding.EncodeToString([]byte("AWS:" + e.password()))
		_, _ = fmt.Fprintf(w, `{"authorizationData": [{"authorizationToken": %q}]}`, token)
	}))
	t.Cleanup(api.Close)
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": api.URL, "AWS_ENDPOINT_URL_ECR": api.URL, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
	} {
		t.Setenv(name, value)
	}
	return e
}

func (e *fakeECR) options() oci.Options {
	return oci.Options{AWS: true, Transport: handlerTransport(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, given := r.BasicAuth(); {
		case !given:
			w.Header().Set("WWW-Authenticate", `Basic realm="https://`+ecrHost+`/",service="ecr.amazonaws.com"`)
			w.WriteHeader(http.StatusUnauthorized)
		case password != e.password():
			const expired = `{"errors": [{"code": "DENIED", "message": "Your authorization token has expired."}]}`
			http.Error(w, expired, http.StatusForbidden)
		default:
			e.ServeHTTP(w, r)
		}
	})}
}

func TestALoginToECRIsRenewedWhenItExpires(t *testing.T) {
	for name, configured := range map[string]bool{"with a configured login": true, "with none": false} {
		t.Run(name, func(t *testing.T) {
			ecr := startECR(t)
			digest, options, want := ecr.Release("1.0.0"), ecr.options(), int32(3)
			if configured {
				options.Credentials = map[string]oci.Credential{ecrHost: {Username: "AWS", Password: ecr.password()}}
				want--
			}
			repository := open(t, options, ecrHost+"/acme/app")
			for _, track := range []string{"latest", "standard", "trailing"} {
				if err := repository.Point(t.Context(), track, digest); err != nil || ecr.Tags()[track] != digest {
					t.Fatalf("%s: %v", track, err)
				}
				ecr.halfDay.Add(1)
			}
			if got := ecr.issued.Load(); got != want {
				t.Errorf("AWS was asked for %d logins, want %d", got, want)
			}
		})
	}
}

func TestALoginToECRThatCannotBeRenewedSaysWhy(t *testing.T) {
	ecr := startECR(t)
	ecr.noRole.Store(true)
	_, err := open(t, ecr.options(), ecrHost+"/acme/app").Tags(t.Context())
	wantError(t, err, "lasts 12 hours")
	wantError(t, err, "AccessDeniedException")
	if oci.Temporary(err) {
		t.Errorf("%v counts as temporary", err)
	}
}

func TestALoginFromAWSGoesToECRAlone(t *testing.T) {
	ecr := startECR(t)
	ecr.Release("1.0.0")
	_, err := open(t, ecr.options(), ecrHost+".example/acme/app").Tags(t.Context())
	if wantError(t, err, "401"); ecr.issued.Load() > 0 {
		t.Error("AWS was asked for a login")
	}
}
