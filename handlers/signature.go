package handlers

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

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
