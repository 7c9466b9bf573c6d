package kyverno

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	celcompiler "github.com/kyverno/kyverno/pkg/cel/compiler"
	"github.com/kyverno/kyverno/pkg/cel/libs"
	"github.com/kyverno/sdk/extensions/imagedataloader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// library answers the CEL functions that look outside the request. Kyverno binds it into a program
// as it compiles, so a policy that uses it has its own and judges one request at a time.
type library struct {
	libs.Context
	inUse sync.Mutex
	r     *request.Request
	fetch func(image string) (*imagedataloader.ImageData, error)
	// needs and skipsLog are as in registry, for a policy that verifies images.
	needs    string
	skipsLog bool
}

// compiling guards libs.LibraryContext, the global from which Kyverno's compilers take the library.
var compiling sync.RWMutex

// bind runs a compiler with this library; a nil one is for policies that need none.
func (l *library) bind(compile func()) {
	if l == nil {
		compiling.RLock()
		defer compiling.RUnlock()
		compile()
		return
	}
	compiling.Lock()
	defer compiling.Unlock()
	shared := libs.LibraryContext
	defer func() { libs.LibraryContext = shared }()
	libs.LibraryContext = l
	compile()
}

// serve runs an evaluation whose lookups are answered for r.
func (l *library) serve(ctx context.Context, r *request.Request, evaluate func()) {
	if l != nil {
		l.inUse.Lock()
		defer l.inUse.Unlock()
		l.r, l.fetch = r, l.fetcher(ctx, r)
		defer func() { l.r, l.fetch = nil, nil }()
	}
	evaluate()
}

var libraryNames = lazy.Regexp(`(^|[^\w.])(resource|globalContext)\b|GetMetadata|getMetadata`)

// libraryFor returns a library if any of the expressions could call one, and else nil.
func libraryFor(expressions []string) *library {
	if libraryNames().MatchString(strings.Join(expressions, "\n")) {
		return &library{}
	}
	return nil
}

var errNoLibrary = errors.New("this lookup is not available offline")

func (l *library) need(what string) error {
	if l.r == nil {
		return errNoLibrary
	}
	return l.r.Need(what)
}

func (l *library) kindFor(apiVersion, resource string) (schema.GroupVersionKind, error) {
	if version, err := schema.ParseGroupVersion(apiVersion); err == nil && l.r != nil {
		if kind, served := l.r.View.Kinds.KindFor(version.WithResource(resource)); served {
			return kind, nil
		}
	}
	return schema.GroupVersionKind{}, l.need(fmt.Sprintf("a live lookup of %s in %s", resource, apiVersion))
}

func (l *library) GetResource(apiVersion, resource, namespace, name string) (*unstructured.Unstructured, error) {
	kind, err := l.kindFor(apiVersion, resource)
	if err != nil {
		return nil, err
	}
	return get(l.r, kind, namespace, name)
}

func (l *library) ListResources(
	apiVersion, resource, namespace string, set map[string]string,
) (*unstructured.UnstructuredList, error) {
	kind, err := l.kindFor(apiVersion, resource)
	if err != nil {
		return nil, err
	}
	return list(l.r, kind, namespace, labels.SelectorFromSet(set))
}

func (l *library) PostResource(_, resource, _ string, _ map[string]any) (*unstructured.Unstructured, error) {
	return nil, l.need("the live cluster's answer to a POST of " + resource)
}

func (l *library) ToGVR(apiVersion, kind string) (*schema.GroupVersionResource, error) {
	if l.r == nil {
		return nil, errNoLibrary
	}
	mapping, _ := l.r.View.Kinds.Mapping(schema.FromAPIVersionAndKind(apiVersion, kind))
	return &mapping.Resource, nil
}

func (l *library) GetGlobalReference(name, _ string) (any, error) {
	return nil, l.need("the global context entry " + name)
}

func (*library) GenerateResources(string, []map[string]any) error { return errNoLibrary }

func (*library) GetHTTPMocks() map[string]any { return nil }

// withoutHTTP puts a call to the library in front of each expression that uses http. Kyverno lets
// us replace no HTTP client, but that call fails first, so the request is never made.
func withoutHTTP(policy manifest.Object) manifest.Object {
	eachExpression(policy.Content["spec"], func(expression string) string {
		if !strings.Contains(expression, "http") || !celcompiler.ExpressionsUseHTTP(expression) {
			return expression
		}
		return fmt.Sprintf("%s == null ? (%[2]s\n) : (%[2]s\n)", needing("an HTTP call to a service"), expression)
	})
	return policy
}

// eachExpression replaces every CEL expression in a spec with what visit returns for it.
func eachExpression(value any, visit func(string) string) {
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			eachExpression(item, visit)
		}
	case map[string]any:
		for key, child := range typed {
			if expression, ok := child.(string); ok && (key == "expression" || strings.HasSuffix(key, "Expression")) {
				typed[key] = visit(expression)
			} else {
				eachExpression(child, visit)
			}
		}
	}
}
