package function

import (
	"crypto/md5" //nolint:gosec // users ask for it by name
	"crypto/sha256"
	"encoding/hex"

	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	Text.define("MD5", "", "value text", "The MD5 digest of the text's UTF-8 bytes, in lower-case hexadecimal.",
		always(types.String, writer1(func(dst []byte, text string) ([]byte, error) {
			digest := md5.Sum([]byte(text)) //nolint:gosec // as above
			return hex.AppendEncode(dst, digest[:]), nil
		})))
	Text.define("SHA256", "", "value text", "The SHA-256 digest of the text's UTF-8 bytes, in lower-case hexadecimal.",
		always(types.String, writer1(func(dst []byte, text string) ([]byte, error) {
			digest := sha256.Sum256([]byte(text))
			return hex.AppendEncode(dst, digest[:]), nil
		})))
}
