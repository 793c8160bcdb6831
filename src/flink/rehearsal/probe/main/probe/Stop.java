package probe;

/** Ends a check early, with the reason. */
final class Stop extends Exception {
  final Finding finding;

  Stop(Reason reason, String detail) {
    super(detail);
    this.finding = new Finding(reason, detail);
  }

  Stop(Reason reason, Throwable cause) {
    this(reason, Errors.describe(cause));
  }
}
