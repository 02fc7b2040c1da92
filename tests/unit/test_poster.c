/* What would take too long end to end. tests/e2e/test_notices.py has a real server. */
#include "support/unit.h"

#include "base/clock.h"
#include "remote/poster.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

static atomic_bool is_looking_up, may_answer;

/* Stands in for the C library's, so no name is ever really looked up. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    (void)name;
    (void)service;
    (void)req;
    (void)pai;
    is_looking_up = true;
    for (int64_t end = clock_steady() + MINUTE; !may_answer && clock_steady() < end;)
        clock_sleep(MILLISECOND);
    is_looking_up = false;
    return EAI_NONAME;
}

static void keep_error(void *kept, const struct error *err)
{
    CHECK(err, "the post succeeded");
    *(struct error *)kept = *err;
}

TEST(a_server_that_never_answers_times_out)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(server, (struct sockaddr *)&address, size) == 0 && listen(server, 1) == 0 &&
              getsockname(server, (struct sockaddr *)&address, &size) == 0,
          "cannot listen");
    char *url = memory_printf("http://127.0.0.1:%d/", ntohs(address.sin_port));
    struct error err = {0};
    struct poster *poster = poster_new(50 * MILLISECOND, keep_error);
    poster_post(poster, url, SLICE("{}"), &err);
    while (!err.code)
        poster_run(poster, NEVER);
    assert_string_equal(err.message, "it did not answer in time");
    poster_free(poster);
    free(url);
    close(server);
}

TEST(stopping_does_not_wait_for_a_look_up)
{
    struct poster *poster = poster_new(HOUR, keep_error);
    poster_post(poster, "http://slow.invalid/", SLICE("{}"), &(struct error){0});
    while (!is_looking_up)
        poster_run(poster, clock_steady() + MILLISECOND);
    poster_free(poster);
    assert_true(is_looking_up);
    may_answer = true;
}

int main(void)
{
    setenv("no_proxy", "*", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_that_never_answers_times_out),
        cmocka_unit_test(stopping_does_not_wait_for_a_look_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
