package handlers

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
)

const (
	// maxPayload is GitHub's own limit.
	maxPayload = 25 << 20
	// Payloads over smallPayload take turns in maxBuffered, since each is read before its sender is known.
	smallPayload = 256 << 10
	maxBuffered  = 8 * maxPayload
)

// bufferSize is the most that reading a request's payload keeps.
func bufferSize(request *http.Request) int64 {
	if request.ContentLength < 0 || request.ContentLength > maxPayload {
		return maxPayload
	}
	return request.ContentLength
}

// readPayload gives, with an error, the status to refuse with.
func readPayload(request *http.Request) (payload []byte, status int, err error) {
	if request.ContentLength <= maxPayload {
		if payload, err = io.ReadAll(io.LimitReader(request.Body, maxPayload+1)); len(payload) <= maxPayload {
			return payload, http.StatusBadRequest, err
		}
	}
	// A sender that is cut off while it writes sees a broken connection, and not the reason.
	_, _ = io.CopyN(io.Discard, request.Body, 2*maxPayload)
	return nil, http.StatusRequestEntityTooLarge,
		fmt.Errorf("the payload is over %d MiB, which none of GitHub's is", maxPayload>>20)
}

// signer finds the secret that a payload was signed with. go-githubapp verifies against just one,
// and would take a SHA-1 signature too.
func signer(secrets []string, signature string, payload []byte) (secret string, found bool) {
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(payload)
		if hmac.Equal([]byte(signature), []byte("sha256="+hex.EncodeToString(mac.Sum(nil)))) {
			return secret, true
		}
	}
	return "", false
}
