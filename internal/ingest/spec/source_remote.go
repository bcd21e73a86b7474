package spec

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ogham-db/ogham/internal/errs"
)

// Web is what the source http reads.
type Web struct {
	URLs     []*url.URL
	User     string
	Password Password
	Headers  Settings
}

// Objects is what a source reads from an object store, and how it gets in.
type Objects struct {
	Locations  []Location
	ArePrefix  bool   // the locations' keys are prefixes
	Glob       string // that keys must match, unless empty
	Connection Connection
}

// Location is an object, or a prefix.
type Location struct {
	Account     string // of Azure; empty means the server's own
	Bucket, Key string
}

// Connection overrides the server's own credentials and endpoint.
type Connection struct {
	Properties struct {
		AccessKeyID, SecretAccessKey, SessionToken Password // for s3
		AssumeRoleArn, AssumeRoleExternalID        string

		Key, SharedAccessStorageToken, AppRegistrationClientSecret Password // for azureStorage
		AppRegistrationClientID, TenantID                          string
	}
	EndpointConfig struct{ URL, SigningRegion string }
	ClientConfig   struct {
		Protocol              string
		EnablePathStyleAccess Bool
	}
}

// Queries is what the source sql reads.
type Queries struct {
	Database Database
	SQL      []string
	FoldCase bool // names of columns become lower case
}

// Database is Druid's connectorConfig.
type Database struct {
	ConnectURI, User string
	Password         Password
}

type remoteJSON struct {
	URIs, Prefixes []string

	HTTPAuthenticationUsername string
	HTTPAuthenticationPassword Password
	RequestHeaders             Settings

	Objects    []struct{ Bucket, Path string }
	ObjectGlob string
	Connection
	ProxyConfig map[string]json.RawMessage

	Database struct{ ConnectorConfig Database }
	SQLs     []string
	FoldCase Bool
}

func (j *remoteJSON) resolveWeb() (Web, error) {
	web := Web{User: j.HTTPAuthenticationUsername, Password: j.HTTPAuthenticationPassword, Headers: j.RequestHeaders}
	if len(j.URIs) == 0 {
		return web, errs.Invalid("an http inputSource needs uris")
	}
	for i, text := range j.URIs {
		address, err := url.Parse(text)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
			return web, errs.Invalid("uris[%d] of an http inputSource is not a URL that starts with http:// or https://", i)
		}
		web.URLs = append(web.URLs, address)
	}
	return web, nil
}

// objectSchemes gives the scheme of URIs for each type of source that reads an object store.
var objectSchemes = map[string]string{"s3": "s3", "google": "gs", "azure": "azure", "azureStorage": "azureStorage"}

var bucketName = regexp.MustCompile(`^[\w$][\w.-]*$`)

func (j *remoteJSON) resolveObjects(kind string) (Objects, error) {
	o := Objects{ArePrefix: len(j.Prefixes) > 0, Glob: j.ObjectGlob, Connection: j.Connection}
	scheme, keys := objectSchemes[kind]+"://", j.Properties
	switch {
	case min(len(j.URIs), 1)+min(len(j.Prefixes), 1)+min(len(j.Objects), 1) != 1:
		return o, errs.Invalid("an inputSource of type %s needs exactly one of uris, prefixes and objects", kind)
	case !doublestar.ValidatePattern(o.Glob):
		return o, errs.Invalid("objectGlob [%s] is not a valid pattern", o.Glob)
	case len(j.ProxyConfig) > 0:
		return o, unsupported("inputSource.proxyConfig is not supported")
	case keys.AccessKeyID.IsZero() != keys.SecretAccessKey.IsZero():
		return o, errs.Invalid("inputSource.properties needs both accessKeyId and secretAccessKey, or neither")
	case j.EndpointConfig.URL != "" && keys.AccessKeyID.IsZero():
		return o, errs.Invalid("an inputSource with an endpointConfig needs properties.accessKeyId and secretAccessKey: the server's own are not sent elsewhere")
	}
	uris := append(j.URIs, j.Prefixes...) //nolint:gocritic // one of the two is empty
	for _, object := range j.Objects {
		uris = append(uris, scheme+object.Bucket+"/"+strings.TrimPrefix(object.Path, "/"))
	}
	for _, uri := range uris {
		rest, hasScheme := strings.CutPrefix(uri, scheme)
		if unescaped, err := url.PathUnescape(rest); err == nil && len(j.Objects) == 0 {
			rest = unescaped
		}
		var l Location
		if kind == "azureStorage" {
			l.Account, rest, _ = strings.Cut(rest, "/")
		}
		l.Bucket, l.Key, _ = strings.Cut(rest, "/")
		if !hasScheme || !bucketName.MatchString(l.Bucket) || !bucketName.MatchString(cmp.Or(l.Account, "own")) || l.Key == "" && !o.ArePrefix {
			if strings.Contains(uri, "@") || !hasScheme && strings.Contains(uri, "?") { // it may hold keys, or a signature
				uri = HiddenValue
			}
			return o, errs.Invalid("[%s] does not have the form %sbucket/path", uri, scheme)
		}
		o.Locations = append(o.Locations, l)
	}
	return o, nil
}

func (j *remoteJSON) resolveQueries() (Queries, error) {
	q := Queries{Database: j.Database.ConnectorConfig, SQL: j.SQLs, FoldCase: bool(j.FoldCase)}
	if len(q.SQL) == 0 || q.Database.ConnectURI == "" {
		return q, errs.Invalid("an inputSource of type sql needs sqls, and a database.connectorConfig with a connectURI")
	}
	return q, nil
}

// SourceAt returns the source that reads a URI of any kind or, as a prefix, all that lies under it.
func SourceAt(uri string, isPrefix bool) (Source, error) {
	scheme, path, _ := strings.Cut(uri, ":")
	j := sourceJSON{Type: "local"}
	for kind, objectScheme := range objectSchemes {
		if scheme == objectScheme {
			j.Type = kind
		}
	}
	switch address, err := url.Parse(uri); {
	case (scheme == "http" || scheme == "https") && !isPrefix:
		j.Type = "http"
	case j.Type != "local":
	case strings.HasPrefix(uri, "/"):
		path = uri
	case scheme == "file" && err == nil && address.Host == "" && address.Path != "":
		path = address.Path
	default:
		return Source{}, errs.Invalid("a URI must start with file:///, s3://, gs://, azure:// or, unless it is a prefix, http:// or https://")
	}
	if isPrefix {
		j.Prefixes, j.BaseDir, j.Filter = []string{uri}, path, []byte(`"*"`)
	} else {
		j.URIs, j.Files = []string{uri}, []string{path}
	}
	return j.resolve()
}
