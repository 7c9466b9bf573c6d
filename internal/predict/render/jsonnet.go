package render

// Jsonnet evaluates a file that yields an object or a list of them. It imports from the scope's tree alone.
const Jsonnet Job[JsonnetRequest, Output] = "jsonnet"

// JsonnetRequest is one file to evaluate.
type JsonnetRequest struct {
	File string `json:"file"`
	// Libraries are the directories that imports are looked for in; the last one wins.
	Libraries []string          `json:"libraries,omitempty"`
	Arguments []JsonnetVariable `json:"arguments,omitempty"`
	Externals []JsonnetVariable `json:"externals,omitempty"`
}

// JsonnetVariable is a top-level argument or an external variable.
type JsonnetVariable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Code says that the value is Jsonnet, not a string.
	Code bool `json:"code,omitempty"`
}
