// Package cloud adds S3, Google Cloud Storage and Azure Blob Storage to the sources, when it is imported.
//
// A spec that brings no credentials uses the server's, and then only at the server's own endpoint.
package cloud

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/blob/s3blob"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func init() {
	source.Stores["s3"] = source.Store{Scheme: s3blob.Scheme, Open: openS3}
	source.Stores["google"] = source.Store{Scheme: gcsblob.Scheme, Open: openGoogle}
	source.Stores["azure"] = source.Store{Scheme: azureblob.Scheme, Open: openAzure}
	source.Stores["azureStorage"] = source.Stores["azure"]
}

func openS3(ctx context.Context, where spec.Location, given spec.Connection) (*blob.Bucket, error) {
	keys := given.Properties
	id, idErr := keys.AccessKeyID.Reveal()
	secret, secretErr := keys.SecretAccessKey.Reveal()
	token, tokenErr := keys.SessionToken.Reveal()
	settings, err := config.LoadDefaultConfig(ctx)
	if err := errors.Join(idErr, secretErr, tokenErr, err); err != nil {
		return nil, err
	}
	settings.Region = cmp.Or(given.EndpointConfig.SigningRegion, settings.Region, "us-east-1")
	if !keys.AccessKeyID.IsZero() {
		settings.Credentials = credentials.NewStaticCredentialsProvider(id, secret, token)
	}
	if keys.AssumeRoleArn != "" {
		settings.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), keys.AssumeRoleArn,
			func(o *stscreds.AssumeRoleOptions) {
				if keys.AssumeRoleExternalID != "" {
					o.ExternalID = &keys.AssumeRoleExternalID
				}
			}))
	}
	return s3blob.OpenBucket(ctx, s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle, o.DisableLogOutputChecksumValidationSkipped = bool(given.ClientConfig.EnablePathStyleAccess), true
		if endpoint := given.EndpointConfig.URL; endpoint != "" {
			if !strings.Contains(endpoint, "://") {
				endpoint = cmp.Or(strings.ToLower(given.ClientConfig.Protocol), "https") + "://" + endpoint
			}
			o.BaseEndpoint, o.HTTPClient = &endpoint, external.Client
		}
	}), where.Bucket, nil)
}

func openGoogle(ctx context.Context, where spec.Location, given spec.Connection) (*blob.Bucket, error) {
	if given != (spec.Connection{}) {
		return nil, errs.New(errs.Unsupported, "an inputSource of type google uses the server's credentials, and takes no properties")
	}
	// The driver finds its credentials once, and keeps the context with them.
	return blob.OpenBucket(context.WithoutCancel(ctx), gcsblob.Scheme+"://"+where.Bucket)
}

func openAzure(ctx context.Context, where spec.Location, given spec.Connection) (*blob.Bucket, error) {
	keys := given.Properties
	if given == (spec.Connection{}) {
		address := url.URL{Scheme: azureblob.Scheme, Host: where.Bucket}
		if where.Account != "" {
			address.RawQuery = url.Values{"storage_account": {where.Account}}.Encode()
		}
		return blob.OpenBucket(ctx, address.String())
	}
	token, tokenErr := keys.SharedAccessStorageToken.Reveal()
	key, keyErr := keys.Key.Reveal()
	secret, secretErr := keys.AppRegistrationClientSecret.Reveal()
	if err := errors.Join(tokenErr, keyErr, secretErr); err != nil {
		return nil, err
	}
	address := "https://" + where.Account + ".blob.core.windows.net/" + where.Bucket
	var client *container.Client
	var err error
	switch {
	case where.Account == "":
		err = errs.Invalid("only an inputSource of type azureStorage takes properties")
	case token != "":
		client, err = container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(token, "?"), nil)
	case key != "":
		var credential *container.SharedKeyCredential
		if credential, err = container.NewSharedKeyCredential(where.Account, key); err == nil {
			client, err = container.NewClientWithSharedKeyCredential(address, credential, nil)
		}
	default:
		var credential *azidentity.ClientSecretCredential
		if credential, err = azidentity.NewClientSecretCredential(keys.TenantID, keys.AppRegistrationClientID, secret, nil); err == nil {
			client, err = container.NewClient(address, credential, nil)
		}
	}
	if err != nil {
		return nil, external.WithoutURL(err)
	}
	return azureblob.OpenBucket(ctx, client, nil)
}
