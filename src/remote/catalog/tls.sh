# shellcheck shell=sh disable=SC2154,SC2086
# After a certificate line come x509 lines about it.
describe() {
	say certificate ''
	printf '%s\n' "$1" | openssl x509 -noout -subject -issuer -dates -fingerprint -sha256 \
		-nameopt RFC2253 -text -certopt no_subject,no_issuer,no_validity,no_pubkey,no_sigdump |
		relay x509
}

by_openssl() {
	s_client "$1" "$name" -showcerts </dev/null 2>&1 | {
		pem='' seen=false
		while IFS= read -r line; do
			case $line in
			'-----BEGIN CERT'*) pem=$line ;;
			'-----END CERT'*) describe "$pem$newline$line" && pem='' seen=true ;;
			'Verify return code: '* | ' '*' Verify return code: '*)
				line=${line#*\(} && say verdict "${line%\)}" ;;
			*:error:*) line=${line#*:error:*:*:*:} && say complaint "${line%%:*}" ;;
			*) pem=${pem:+$pem$newline$line} ;;
			esac
		done
		$seen
	}
}

by_curl() {
	said=$(fetch https "$1" "$name")
	case $? in
	51 | 60) said=${said#*) } && say verdict "${said%%"$newline"*}" ;;
	7 | 28 | 35) say complaint "${said%%"$newline"*}" && return 1 ;;
	*) say verdict ok ;;
	esac
	say missing 'openssl, so only the first certificate is shown'
	say certificate ''
	fetch https "$1" "$name" -k -v | while IFS= read -r line; do
		case $line in
		'*  subject: '*) say x509 "subject=${line#*: }" ;;
		'*  issuer: '*) say x509 "issuer=${line#*: }" ;;
		'*  start date: '*) say x509 "notBefore=${line#*: }" ;;
		'*  expire date: '*) say x509 "notAfter=${line#*: }" ;;
		esac
	done
	true
}

name=${server_name:-$host}
if has openssl; then by=by_openssl; elif has curl; then by=by_curl; else by=''; fi
[ -z "$by" ] && say missing 'openssl or curl' && exit
resolve_or_exit "$host"
set -- $addresses
for address in $1 $2 $3; do
	say tried "$address"
	$by "$address" && break
done
