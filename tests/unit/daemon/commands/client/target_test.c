#include "daemon/commands/client/target.h"
#include "tests/unit/unit.h"

START_TEST(own_daemon_is_asked_on_loopback_if_it_listens_there)
{
	static const char *const cases[][2] = {
		{ "http.listen=10.0.0.5:9465, 127.0.0.1:9466", "http://127.0.0.1:9466" },
		{ "http.listen=[fd00::5]:1, [::1]:2", "http://[::1]:2" },
		{ "http.listen=10.0.0.5:1, localhost:2", "http://localhost:2" },
		{ "http.listen=10.0.0.5:1, :2", "http://localhost:2" },
		{ "http.listen=10.0.0.5:1, 0.0.0.0:2", "http://127.0.0.1:2" },
		{ "http.listen=[::]:1", "http://[::1]:1" },
		{ "http.listen=10.0.0.5:1, 10.0.0.6:2", "http://10.0.0.5:1" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct settings_origin origin = { unit_write("empty.conf", ""), cases[i], 1 };
		struct target target = { 0 };

		ck_assert(target_take_url(&target, NULL, &origin));
		ck_assert_str_eq(target.url, cases[i][1]);
	}
}
END_TEST

START_TEST(option_comes_before_the_setting_and_its_password_is_hidden)
{
	const struct settings_origin origin = { .path = unit_write("fleet.conf",
								   "[fleet]\nprometheus = a") };
	char option[] = "https://ann:secret@b";
	struct target target = { 0 };

	ck_assert(target_take_prometheus(&target, NULL, &origin) && target.is_prometheus);
	ck_assert_str_eq(target.url, "a");
	ck_assert(target_take_prometheus(&target, option, &origin) && target.is_prometheus);
	ck_assert_str_eq(target.url, "https://ann:secret@b");
	ck_assert_str_eq(option, "https://**********@b");
}
END_TEST

UNIT_SUITE("target", own_daemon_is_asked_on_loopback_if_it_listens_there,
	   option_comes_before_the_setting_and_its_password_is_hidden)
