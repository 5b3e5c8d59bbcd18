# shellcheck shell=dash
# The server's side of one SMTP session, which it keeps in /out/mail.
printf '220 sink\r\n'
while IFS= read -r line; do
	printf '%s\n' "$line" >>/out/mail
	case $line in
	DATA?)
		printf '354 go on\r\n'
		sed -u '/^\.\r$/q' >>/out/mail
		;;
	QUIT?) exec printf '221 bye\r\n' ;;
	esac
	printf '250 ok\r\n'
done
