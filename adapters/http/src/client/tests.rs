//! The client against scripted servers on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use headrace_engine::{Control, ErrorKind};

use super::*;

/// Gives each connection the next answer: a status and headers, then a body. Yields the head of
/// each request, in lower case.
fn serve(answers: &[(&str, &str)]) -> (Url, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = parse_url(&format!("http://{}/", listener.local_addr().unwrap())).unwrap();
    let answer = |(head, body): &_| format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n{body}");
    let answers: Vec<_> = answers.iter().map(answer).collect();
    let (heard, heads) = mpsc::channel();
    thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            heard.send(head.join("\n").to_lowercase()).ok();
            stream.write_all(answer.as_bytes()).ok();
        }
    });
    (url, heads)
}

fn options() -> ClientOptions {
    let mut options = ClientOptions::new(|_| None);
    options.retry.first_pause = Duration::ZERO;
    options.most_bytes = 100;
    options
}

fn send(request: Request) -> Result<Response> {
    let request = request.header("X-Api-Key", "open-sesame")?;
    Client::new(&options(), Stop::never())?.send(&request)?.success()
}

fn failure(request: Request) -> String {
    send(request).err().unwrap().to_string()
}

#[test]
fn headers_follow_a_redirect_within_the_origin_only() {
    let (other, heard_there) = serve(&[("200 OK", "moved")]);
    let away = format!("302 Found\r\nLocation: {other}");
    let (url, heard_here) = serve(&[("307 Moved\r\nLocation: /next", ""), (&away, "")]);
    assert_eq!(send(Request::get(url)).unwrap().body, b"moved");
    assert_eq!(heard_here.iter().filter(|head| head.contains("open-sesame")).count(), 2);
    assert!(!heard_there.recv().unwrap().contains("open-sesame"));
}

#[test]
fn a_post_is_not_redirected_to_another_origin() {
    let (other, heard_there) = serve(&[("200 OK", "")]);
    let (url, _) = serve(&[(&format!("307 Moved\r\nLocation: {other}"), "")]);
    assert!(failure(Request::post(url)).contains("redirects to another site"));
    assert!(heard_there.try_recv().is_err());
}

#[test]
fn a_loop_of_redirects_ends() {
    let (url, _) = serve(&[("302 Found\r\nLocation: /", ""); 11]);
    assert!(failure(Request::get(url)).contains("more than 10 times"));
}

#[test]
fn an_answer_past_the_limit_is_refused_whether_announced_or_not() {
    for head in ["200 OK", "200 OK\r\nContent-Length: 101"] {
        let (url, _) = serve(&[(head, &"x".repeat(101))]);
        assert!(failure(Request::get(url)).contains("more than 0.0001 MB"));
    }
}

#[test]
fn busy_and_cut_answers_are_asked_for_again() {
    let cut = ("200 OK\r\nContent-Length: 9", "half");
    let (url, _) = serve(&[("429 Slow\r\nRetry-After: 0", ""), cut, ("200 OK", "whole")]);
    assert_eq!(send(Request::get(url)).unwrap().body, b"whole");
}

#[test]
fn a_wait_past_the_limit_is_not_begun() {
    for wait in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let (url, _) = serve(&[(&format!("503 Busy\r\nRetry-After: {wait}"), "")]);
        assert!(failure(Request::get(url)).contains("would pass the limit of 300 s"));
    }
}

#[test]
fn an_error_shows_no_credential() {
    let (url, _) = serve(&[("403 Forbidden", "neither open-sesame nor swordfish")]);
    let mut secret_url = url.join("rows?offset=50&key=swordfish").unwrap();
    secret_url.set_password(Some("hunter2")).unwrap();
    assert_eq!(
        failure(Request::get(secret_url)),
        format!("GET {url}rows?offset=50&key=*** answered 403 Forbidden: neither *** nor ***")
    );
}

#[test]
fn cancelling_ends_the_wait_for_a_silent_server() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = parse_url(&format!("http://{}/", listener.local_addr().unwrap())).unwrap();
    let control = Control::default();
    let client = Client::new(&options(), &control).unwrap();
    let waiting = thread::spawn(move || client.send(&Request::get(url)).err().unwrap().kind());
    let _held_open = listener.accept().unwrap();
    control.cancel();
    assert_eq!(waiting.join().unwrap(), ErrorKind::Interrupted);
}
