package apiclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Apply returns a result for each object. One that failed is no error of Apply's.
func (c *Client) Apply(ctx context.Context, dryRun bool, objects ...resource.Object) ([]resource.Result, error) {
	var query url.Values
	if dryRun {
		query = url.Values{"dryRun": {"true"}, "cumulative": {"true"}}
	}
	return c.write(ctx, http.MethodPost, query, objects)
}

// Delete answers as Apply does.
func (c *Client) Delete(ctx context.Context, dryRun bool, objects ...resource.Object) ([]resource.Result, error) {
	return c.write(ctx, http.MethodDelete, url.Values{"dryRun": {strconv.FormatBool(dryRun)}}, objects)
}

func (c *Client) write(
	ctx context.Context, method string, query url.Values, objects []resource.Object,
) ([]resource.Result, error) {
	var body []byte
	for _, object := range objects {
		object = resource.Clone(object)
		object.Head().APIVersion, object.Head().Kind = resource.APIVersion, resource.KindOf(object).Name
		body = append(append(body, resource.Encode(object)...), '\n')
	}
	var reply resource.Results
	if err := c.send(ctx, method, "/v0/apply", query, body, &reply); err != nil {
		return nil, err
	}
	switch results := reply.Results; {
	case len(results) == 1 && results[0].Kind == "" && results[0].Error != "":
		return nil, errors.New(results[0].Error)
	case len(results) != len(objects):
		return nil, fmt.Errorf("%s gave %d results for %d resources; check that --server is a signalbox server",
			c.server, len(results), len(objects))
	}
	return reply.Results, nil
}

// Get reads one resource.
func (c *Client) Get(ctx context.Context, ref resource.Ref) (resource.Object, error) {
	path, err := pathOf(ref)
	if err != nil {
		return nil, err
	}
	var body json.RawMessage
	if err := c.Do(ctx, http.MethodGet, path, url.Values{"namespace": {ref.Namespace}}, nil, &body); err != nil {
		return nil, err
	}
	return resource.Unmarshal(ref.Kind, body)
}

// List reads one page. The API has no way to ask for index terms.
func (c *Client) List(ctx context.Context, query resource.Query) (resource.Page, error) {
	if len(query.Terms) > 0 {
		return resource.Page{}, errors.New("the API lists by labels, not by index terms")
	}
	return c.ListWith(ctx, query, nil)
}

// ListWith is List with further parameters that the kind's route takes.
func (c *Client) ListWith(ctx context.Context, query resource.Query, more url.Values) (resource.Page, error) {
	kind, err := resource.FindKind(query.Kind)
	if err != nil {
		return resource.Page{}, err
	}
	parameters := url.Values{
		"namespace": {cmp.Or(query.Namespace, resource.Wildcard)}, "labelSelector": {query.Selector.String()},
		"limit": {strconv.Itoa(query.Limit)}, "continue": {query.Continue},
	}
	maps.Copy(parameters, more)
	var reply struct {
		Items    []json.RawMessage
		Continue string
	}
	if err := c.Do(ctx, http.MethodGet, "/v0/"+kind.Plural, parameters, nil, &reply); err != nil {
		return resource.Page{}, err
	}
	page := resource.Page{Items: make([]resource.Object, len(reply.Items)), Continue: reply.Continue}
	for i, item := range reply.Items {
		if page.Items[i], err = resource.Unmarshal(kind.Name, item); err != nil {
			return resource.Page{}, err
		}
	}
	return page, nil
}

// Act does a verb of its kind, such as cancel, to a resource. in and out are as for Do.
func (c *Client) Act(ctx context.Context, ref resource.Ref, verb string, in, out any) error {
	path, err := pathOf(ref)
	if err != nil {
		return err
	}
	return c.Do(ctx, http.MethodPost, path+"/"+verb, url.Values{"namespace": {ref.Namespace}}, in, out)
}

func pathOf(ref resource.Ref) (string, error) {
	kind, err := resource.FindKind(ref.Kind)
	if err != nil {
		return "", err
	}
	if ref.Name == "" || ref.Name == "." || ref.Name == ".." {
		return "", resource.Invalidf("%q is not the name of a %s", ref.Name, kind.Name)
	}
	return "/v0/" + kind.Plural + "/" + url.PathEscape(ref.Name), nil
}
