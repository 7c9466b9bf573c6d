package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrlogin "github.com/awslabs/amazon-ecr-credential-helper/ecr-login/api"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// ecrTransport keeps a login to Amazon ECR working. One lasts 12 hours, so when ECR refuses a
// request, a new one is fetched with the process's own AWS credentials.
type ecrTransport struct {
	next http.RoundTripper
	// logins holds, by host, the last Authorization header from AWS that worked.
	logins *sync.Map
}

func (t *ecrTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Host
	registry, isECR := privateECR(host)
	// The first request is meant to be refused: its answer says how to log in.
	if !isECR || request.URL.Path == "/v2/" {
		return t.next.RoundTrip(request)
	}
	if login, known := t.logins.Load(host); known {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", login.(string))
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || !denies(response.StatusCode) || !repeatable(request) {
		return response, err
	}
	_ = response.Body.Close()
	login, err := newECRLogin(request.Context(), registry)
	if err != nil {
		refusal := &transport.Error{StatusCode: response.StatusCode}
		return nil, fmt.Errorf("%w; a login to ECR lasts 12 hours, and AWS gave no new one: %w", refusal, err)
	}
	if request, err = rewound(request.Context(), request); err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", login)
	if response, err = t.next.RoundTrip(request); err == nil && !denies(response.StatusCode) {
		t.logins.Store(host, login)
	}
	return response, err
}

func privateECR(host string) (*ecrlogin.Registry, bool) {
	registry, err := ecrlogin.ExtractRegistry(host)
	return registry, err == nil && registry.Service == ecrlogin.ServiceECR
}

func newECRLogin(ctx context.Context, registry *ecrlogin.Registry) (header string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := []func(*config.LoadOptions) error{config.WithRegion(registry.Region)}
	if registry.FIPS {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return "", err
	}
	answer, err := ecr.NewFromConfig(settings).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return "", err
	}
	if len(answer.AuthorizationData) == 0 {
		return "", errors.New("its answer holds no token")
	}
	return "Basic " + aws.ToString(answer.AuthorizationData[0].AuthorizationToken), nil
}
