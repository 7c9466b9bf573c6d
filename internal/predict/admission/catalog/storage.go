package catalog

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
)

// noStorage stands where etcd would. It holds only the object that the context says is stored;
// the registries are stopped before they would write.
type noStorage struct{ storage.Interface }

type keyFunc = func(runtime.Object) (string, error)

type storedKey struct{}

func withStored(ctx context.Context, object runtime.Object) context.Context {
	return context.WithValue(ctx, storedKey{}, object)
}

func (noStorage) Versioner() storage.Versioner { return storage.APIObjectVersioner{} }

func (noStorage) ReadinessCheck() error { return nil }

func (noStorage) Get(ctx context.Context, key string, _ storage.GetOptions, into runtime.Object) error {
	stored, ok := ctx.Value(storedKey{}).(runtime.Object)
	if !ok || reflect.TypeOf(stored) != reflect.TypeOf(into) {
		return storage.NewKeyNotFoundError(key, 0)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(stored.DeepCopyObject()).Elem())
	return nil
}

func (noStorage) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	return generic.RESTOptions{
		StorageConfig:  &storagebackend.ConfigForResource{GroupResource: resource},
		ResourcePrefix: resource.String(),
		Decorator: func(*storagebackend.ConfigForResource, string, keyFunc, func() runtime.Object,
			func() runtime.Object, storage.AttrFunc, storage.IndexerFuncs, *cache.Indexers,
		) (storage.Interface, factory.DestroyFunc, error) {
			return noStorage{}, func() {}, nil
		},
	}, nil
}
