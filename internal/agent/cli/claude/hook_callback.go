package claude

import (
	"context"
	"encoding/json"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
)

// startHookCallback answers a post-tool hook request from the stream in the background, since it may wait for a review.
func (d *driver) startHookCallback(turn *cli.Turn, requestID, input string) {
	ctx, cancel := context.WithCancel(context.Background())
	d.cancelByRequest.Store(requestID, cancel)
	go func() {
		defer d.cancelHookCallback(requestID)
		response := newErrorResponse(requestID)
		if request, err := hooks.Decode([]byte(input)); err == nil && request.Event == hooks.AfterTool {
			response = newSuccessResponse(requestID, hooks.Object{})
			if reply := d.handlePostToolHook(ctx, turn, request); len(reply.Stdout) > 0 {
				response["response"] = json.RawMessage(reply.Stdout)
			}
		}
		_ = d.WriteMessage(hooks.Object{"type": "control_response", "response": response}) // the turn reports an exit
	}()
}

// cancelHookCallback has the effect of a hook process that exits: a review's message is kept for a later request.
func (d *driver) cancelHookCallback(requestID string) {
	if cancel, isPending := d.cancelByRequest.LoadAndDelete(requestID); isPending {
		cancel.(context.CancelFunc)()
	}
}

func newErrorResponse(requestID string) hooks.Object {
	return hooks.Object{"subtype": "error", "request_id": requestID, "error": "Gryphon does not answer this request."}
}

func newSuccessResponse(requestID string, result hooks.Object) hooks.Object {
	return hooks.Object{"subtype": "success", "request_id": requestID, "response": result}
}
