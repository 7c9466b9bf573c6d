package worker

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// questionsFor are those of one cluster's environments.
type questionsFor struct {
	Cluster   string
	Questions []admission.Question
}

// answerQuestions sends the replies as data, since signatures can be larger than a value may be.
func answerQuestions(ctx context.Context, registries images.Registries) link.Handler {
	return answer(func(asked questionsFor) (reply link.Message, err error) {
		reply.Data, err = json.Marshal(registries.Ask(ctx, asked.Cluster, asked.Questions))
		return reply, err
	})
}

// Ask implements images.Registries.
func (c *check) Ask(ctx context.Context, cluster string, questions []admission.Question) []admission.Reply {
	var replies []admission.Reply
	asked := link.Message{Value: questionsFor{cluster, questions}}
	reply, err := c.parent(ctx, link.Call{Topic: askRegistries, Message: asked})
	if err == nil {
		err = json.Unmarshal(reply.Data, &replies)
	}
	if err != nil {
		c.fail(fmt.Errorf("look up images: %w", err))
		return images.Unasked(questions)
	}
	return replies
}
