FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/ogham ./cmd/ogham && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ogham /usr/local/bin/ogham
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV OGHAM_DATA=/data OGHAM_LISTEN=0.0.0.0:8888
VOLUME /data
EXPOSE 8888
ENTRYPOINT ["ogham"]
CMD ["serve"]
