"""What is true: accounts, sessions and time. It knows nothing of ccswitch or of any policy.

Time is epoch milliseconds. Cost is in points: 100 fill a size-1 account's 5-hour window.
"""
