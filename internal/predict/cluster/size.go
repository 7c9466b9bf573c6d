package cluster

import (
	"encoding/json"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// The default limits of the API server on a request's body, and of etcd on an object.
const (
	maxRequestBytes = 3 << 20
	maxStoredBytes  = 3 << 19
)

func checkRequestSize(content map[string]any) error {
	if size := leastSize(content); size > maxRequestBytes {
		const format = "the request is too large: at least %d bytes, and the API server takes %d"
		return fmt.Errorf(format, size, maxRequestBytes)
	}
	return nil
}

// checkStoredSize refuses an object that etcd would not take, given what was sent for it.
func checkStoredSize(r *request.Request, sent map[string]any) {
	if leastSize(sent) < maxStoredBytes/2 {
		return
	}
	versioned, err := r.Kind.Versioned(r.GetObject(), r.Kind.GVK)
	if err != nil {
		return
	}
	var size int
	if message, isProtobuf := versioned.(interface{ Size() int }); isProtobuf &&
		r.Kind.GVK.Group != admission.DefinitionKind.Group {
		size = message.Size()
	} else {
		encoded, _ := json.Marshal(versioned) // It was decoded from JSON.
		size = len(encoded)
	}
	if size > maxStoredBytes {
		r.Deny(request.Source{Policy: schemaStage, Rule: "size"},
			fmt.Sprintf("the object is too large for etcd: %d bytes, and it takes %d; split it", size, maxStoredBytes))
	}
}

// leastSize is a lower bound on a value's size as JSON, found without encoding it.
func leastSize(value any) int {
	size := 1
	switch typed := value.(type) {
	case string:
		size += len(typed) + 1
	case []any:
		for _, item := range typed {
			size += leastSize(item) + 1
		}
	case map[string]any:
		for key, item := range typed {
			size += len(`"":,`) + len(key) + leastSize(item)
		}
	}
	return size
}
