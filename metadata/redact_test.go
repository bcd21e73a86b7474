package metadata

import (
	"strings"
	"testing"
)

func TestPublicJSONHidesEverySecret(t *testing.T) {
	for _, given := range []string{
		`{"delegates":[{"uris":["https://me:SECRET@host/kept?sig=SECRET"],"httpAuthenticationPassword":"SECRET","requestHeaders":{"X-Key":"SECRET"}}]}`,
		`{"properties":{"accessKeyId":{"type":"environment","variable":"kept"},"secretAccessKey":{"type":"default","password":"SECRET"},"key":"SECRET"}}`,
		`{"connectorConfig":{"connectURI":"jdbc:mysql://host/kept?password=SECRET","Password":"SECRET"}}`,
		`{"avroBytesDecoder":{"url":"http://kept","config":{"basic.auth.user.info":"SECRET","bearer.auth.token":"SECRET"}}}`,
		`{"kafkaProperties":{"bootstrap.servers":"kept","sasl.jaas.config":"SECRET"}}`,
		`{"query":"SELECT 'kept' FROM TABLE(EXTERN('{\"type\":\"http\",\"requestHeaders\":{\"A\":\"it''s SECRET\"}}', '{}'))"}`,
		`{"query":"SELECT 'kept' FROM TABLE(http(uris => ARRAY['http://host/a?sig=SECRET'], password => 'SECRET'))"}`,
	} {
		if shown := string(PublicJSON([]byte(given))); strings.Contains(shown, "SECRET") || !strings.Contains(shown, "kept") {
			t.Errorf("%s is shown as %s", given, shown)
		}
	}
}
