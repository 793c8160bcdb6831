package probe;

/** A reason, with the names or the error that go with it. */
final class Finding {
  public final Reason reason;
  public final String detail;

  Finding(Reason reason) {
    this(reason, "");
  }

  Finding(Reason reason, String detail) {
    this.reason = reason;
    this.detail = detail;
  }
}
