# Shared by the placeholder programs. They write only to /dev/shm, which suits any user and a read-only root.
set -u
trap 'exit 0' TERM INT
work=$(mktemp -d /dev/shm/placeholder.XXXXXX)
mkdir "$work/www"
echo "This is a local placeholder for ${0##*/}."

# Usage: flag NAME DEFAULT ARGUMENT...
flag() {
  name=$1 value=$2
  shift 2
  for argument; do
    case $argument in "--$name="*) value=${argument#*=} ;; esac
  done
  echo "$value"
}

# Usage: answer PATH...   makes the server that `serve` starts answer them with 200
answer() {
  for path; do
    mkdir -p "$(dirname "$work/www$path")"
    echo ok >"$work/www$path"
  done
}

serve() { httpd -p "$1" -h "$work/www"; }

# A signal reaches the trap only while the shell is in `wait`.
pause() {
  sleep "$1" &
  wait $!
}

# Usage: api METHOD PATH [BODY [CONTENT_TYPE]]   as the pod's service account; prints the reply, and fails unless it is 2xx
api() {
  account=/var/run/secrets/kubernetes.io/serviceaccount body=${3-} type=${4-application/json-patch+json}
  reply=$(
    printf '%s %s HTTP/1.0\r\nAuthorization: Bearer %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s' \
      "$1" "$2" "$(cat $account/token)" "$type" ${#body} "$body" |
      timeout 5 openssl s_client -quiet -verify_quiet -verify_return_error -CAfile $account/ca.crt \
        -servername kubernetes.default.svc -connect "$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT" 2>&1
  )
  case $reply in
    'HTTP/1.'?' 20'?' '*) echo "$reply" ;;
    *) echo "$1 $2: $(echo "$reply" | head -n 1)" >&2 && return 1 ;;
  esac
}
